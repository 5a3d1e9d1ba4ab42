"""One file for each debiasing method: its settings, its search space, and how it makes a patch."""

from unskew.methods.bame import Bame
from unskew.methods.base import Method
from unskew.methods.bias_vector import BiasVector
from unskew.methods.cda import Cda
from unskew.methods.clip_clip import ClipClip
from unskew.methods.daudos import Daudos
from unskew.methods.leace import Leace
from unskew.methods.projection import Projection
from unskew.methods.prompt_array.method import PromptArray
from unskew.methods.rank_parity import RankParity
from unskew.methods.rerank import Reranking
from unskew.methods.task_vector import TaskVector
from unskew.plugins import METHOD_GROUP, Registry

_BUILT_IN: dict[str, type[Method]] = {
    "rank-parity": RankParity,
    "rerank": Reranking,
    "projection": Projection,
    "leace": Leace,
    "clip-clip": ClipClip,
    "prompt-array": PromptArray,
    "cda": Cda,
    "daudos": Daudos,
    "task-vector": TaskVector,
    "bias-vector": BiasVector,
    "bame": Bame,
}
METHODS = Registry[Method](METHOD_GROUP, Method, _BUILT_IN)
