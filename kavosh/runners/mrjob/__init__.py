"""Stages as mrjob jobs: in its simulators, or on Hadoop."""
