"""From traces to a whole model, by either method."""

from nidor.signal.traces import Traces
from nidor.training.default import DefaultLearner
from nidor.training.learner import Learner
from nidor.training.paper import PaperLearner
from nidor.training.recipe import Recipe
from nidor.training.robustness.sections import add_sections
from nidor_codegen.model import Model


def learn(traces: Traces, recipe: Recipe) -> Learner:
    method = PaperLearner if recipe.method == "paper" else DefaultLearner
    return method(traces, recipe)


def whole_model(learner: Learner) -> Model:
    classifier = learner.classifier()
    copies = learner.examples.of_sensors(learner.sensors(learner.keep)).diluted
    return add_sections(
        classifier, learner.traces, learner.held_out_votes, copies, learner.least_votes
    )
