#!/usr/bin/env python3
"""Launch the ProfileColumns job. docs/hadoop.md has its arguments."""

from kavosh.mapreduce.profile_columns import ProfileColumns

if __name__ == "__main__":
    ProfileColumns.run()
