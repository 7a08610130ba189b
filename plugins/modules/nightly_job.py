"""An action plugin. ansible-doc needs this file to find nightly_job.yml."""
