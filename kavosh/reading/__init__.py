"""Files, frames and lists in, baskets out."""
