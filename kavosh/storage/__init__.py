"""Where files lie: this machine, HDFS, S3 and others, behind one `Storage`. `schemes.py` says which serves a URL."""
