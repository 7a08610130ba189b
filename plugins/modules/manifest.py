"""An action plugin. ansible-doc needs this file to find manifest.yml."""
