VERSION = "0.2.0"
# Under this, a Parquet file of Kavosh's says what it is, and in which version of the format.
METADATA_KEY = b"kavosh"
MODEL_VERSION = 1
