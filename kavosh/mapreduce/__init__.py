"""The Kavosh method as mrjob jobs, and the driver that runs them."""
