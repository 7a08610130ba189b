import gc
import sys

from .cli import main

# Loading pandas and drawing make millions of objects, and the default looks for cycles after every 700.
gc.set_threshold(50_000)
code = main()
# The exit would walk them all once more.
gc.freeze()
sys.exit(code)
