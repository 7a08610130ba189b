"""Judges quiclab's runs, and turns them into tables, figures and a report."""
