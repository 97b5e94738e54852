"""The table layout: each column and value of a record becomes the item `column=value`."""
