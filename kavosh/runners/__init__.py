"""Where the stages run: in this process, or as jobs. `registry.py` lists the runners."""
