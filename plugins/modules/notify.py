"""An action plugin. ansible-doc needs this file to find notify.yml."""
