"""Each module here is the analysis of one of the model's scenarios. No other code asks which scenario a trial is of."""

from .base import ScenarioAnalysis
from .handshake import HandshakeAnalysis
from .load import LoadAnalysis
from .serial import SerialAnalysis
from .transfer import TransferAnalysis

ANALYSES: tuple[ScenarioAnalysis, ...] = (HandshakeAnalysis(), SerialAnalysis(), TransferAnalysis(), LoadAnalysis())
BY_MODEL = {analysis.model: analysis for analysis in ANALYSES}
