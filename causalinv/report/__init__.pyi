from .page import write_graph_report as write_graph_report
from .page import write_report as write_report
