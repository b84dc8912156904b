"""From settings to the objects that they name."""

from recloop_recommenders import choice, plugins, rerankers
from recloop_recommenders.baselines import Popular, Random
from recloop_recommenders.boundary import CheckedChoice, CheckedRecommender, CheckedReranker
from recloop_recommenders.cagh import Cagh
from recloop_recommenders.protocol import Notify, Recommender
from recloop_recommenders.sknn import Sknn
from recloop_recommenders.sr import SequentialRules
from recloop_schemas import components
from recloop_schemas.settings import Settings


def build_recommender(settings: Settings, notify: Notify = lambda _: None) -> Recommender:
    match algorithm := settings.algorithm:
        case components.SknnSettings():
            return Sknn(algorithm)
        case components.CaghSettings():
            return Cagh(algorithm)
        case components.SrSettings():
            return SequentialRules(algorithm)
        case components.PopularSettings():
            return Popular()
        case components.RandomSettings():
            return Random()
        case components.PluginSettings():
            return CheckedRecommender(plugins.load(algorithm, "fit", "recommend"), algorithm.name)
        case components.RemoteSettings():
            from recloop_recommenders.http.client import RemoteRecommender

            return RemoteRecommender(algorithm, notify)
        case _:
            from recloop_recommenders import neural

            return neural.NeuralRecommender(settings, notify)


def build_padding(name: str) -> Recommender | None:
    return Popular() if name == "popular" else Random() if name == "random" else None


def build_reranker(settings: components.RerankSettings) -> rerankers.Reranker | None:
    match settings:
        case components.NoRerankSettings():
            return None
        case components.ExposureSettings():
            return rerankers.ExposureReranker(settings)
        case components.ConsumptionSettings():
            return rerankers.ConsumptionReranker(settings)
        case components.ArtistCapSettings():
            return rerankers.ArtistCapReranker(settings)
        case components.GroupSettings():
            return rerankers.GroupReranker(settings)
        case components.ExploreSettings():
            return rerankers.ExploreReranker(settings)
        case components.PluginRerankSettings():
            return CheckedReranker(plugins.load(settings, "rerank"), settings.name)


def build_choice(settings: components.ChoiceSettings) -> choice.Choice:
    match settings:
        case components.UniformSettings():
            return choice.Uniform()
        case components.TopSettings():
            return choice.Top()
        case components.DecaySettings():
            return choice.Decay(settings)
        case components.CascadeSettings():
            return choice.Cascade(settings)
        case components.PluginSettings():
            return CheckedChoice(plugins.load(settings, "choose"), settings.name)
