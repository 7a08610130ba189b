class AnalysisError(Exception):
    """Input that cannot be analysed. The message is for the user."""
