"""An action plugin. ansible-doc needs this file to find plan.yml."""
