"""Tell what a row is, by weighing whole readings of a sample against each other."""
