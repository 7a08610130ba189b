"""An action plugin. ansible-doc needs this file to find build_key.yml."""
