"""The types that `perfdb` offers by name. It imports this when one of them is first asked for."""

from perfdb.api.database import Database as Database
from perfdb.intake.mending import MendSummary as MendSummary
from perfdb.intake.merging import MergeSummary as MergeSummary
from perfdb.intake.summary import IngestSummary as IngestSummary
from perfdb.queries.answer import Answer as Answer
from perfdb.queries.change_list import Changes as Changes
from perfdb.queries.comparing.gate import Gate as Gate
from perfdb.queries.comparing.golden import Golden as Golden
from perfdb.queries.comparison import Comparison as Comparison
from perfdb.queries.coverage import Coverage as Coverage
from perfdb.queries.diagnosis import Diagnosis as Diagnosis
from perfdb.queries.formats import FormatList as FormatList
from perfdb.queries.history import History as History
from perfdb.queries.listing import Listing as Listing
from perfdb.queries.matrix import Matrix as Matrix
from perfdb.queries.run_detail import RunDetail as RunDetail
from perfdb.queries.scaling import Scaling as Scaling
from perfdb.queries.sources import Sources as Sources
from perfdb.queries.values import Values as Values
from perfdb.runners.bisect.answer import Bisection as Bisection
from perfdb.runners.cluster.request import ClusterRequest as ClusterRequest
from perfdb.runners.launch import Launch as Launch
from perfdb.runners.outcomes import RunReport as RunReport
from perfdb.runners.specs.suite import Suite as Suite
