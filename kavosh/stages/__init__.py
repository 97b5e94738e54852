"""Each map and reduce, as a plain function over typed messages. Runners bring the `Task` that it works in."""
