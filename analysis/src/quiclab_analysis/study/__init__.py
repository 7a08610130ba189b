"""`combine`: several runs as one study."""
