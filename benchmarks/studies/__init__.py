"""The Kavosh paper's two studies. They write docs/studies.md."""
