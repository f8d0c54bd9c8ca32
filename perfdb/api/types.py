"""The types that `perfdb` offers by name. It imports this when one of them is first asked for."""

from perfdb.api.database import Database as Database
from perfdb.queries.answer import Answer as Answer
from perfdb.queries.changes.answer import Changes as Changes
from perfdb.queries.check.gate import Gate as Gate
from perfdb.queries.check.golden import Golden as Golden
from perfdb.queries.compare.answer import Comparison as Comparison
from perfdb.queries.coverage import Coverage as Coverage
from perfdb.queries.doctor import Diagnosis as Diagnosis
from perfdb.queries.formats import FormatList as FormatList
from perfdb.queries.history import History as History
from perfdb.queries.list import Listing as Listing
from perfdb.queries.matrix.pivot import Matrix as Matrix
from perfdb.queries.matrix.scaling import Scaling as Scaling
from perfdb.queries.show import RunDetail as RunDetail
from perfdb.queries.sources import Sources as Sources
from perfdb.queries.values import Values as Values
from perfdb.queries.why.answer import Explanation as Explanation
from perfdb.runners.bisect.answer import Bisection as Bisection
from perfdb.runners.launch.cluster_request import ClusterRequest as ClusterRequest
from perfdb.runners.launch.launch import Launch as Launch
from perfdb.runners.launch.outcomes import RunReport as RunReport
from perfdb.runners.specs.suite import Suite as Suite
from perfdb.writes.edit import MendSummary as MendSummary
from perfdb.writes.ingest.summary import IngestSummary as IngestSummary
from perfdb.writes.merge import MergeSummary as MergeSummary
from perfdb.writes.setups.command import Setups as Setups
