"""An action plugin. ansible-doc needs this file to find next_step.yml."""
