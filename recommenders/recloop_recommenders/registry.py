"""From settings to the objects that they name."""

from pkgutil import resolve_name
from typing import Any

from recloop_recommenders.plugins import loading
from recloop_recommenders.plugins.adapters import CheckedReranker, checked_recommender, checked_reranker
from recloop_recommenders.protocol import Notify, Recommender, Reranker
from recloop_schemas.settings.algorithms import PopularSettings, RandomSettings, RemoteSettings
from recloop_schemas.settings.components import Component, PluginSettings
from recloop_schemas.settings.neural import NeuralSettings
from recloop_schemas.settings.rerankers import NoRerankSettings
from recloop_schemas.settings.run import Settings


def build(settings: Component) -> Any:
    """A built-in part, from the class that its entry names."""
    return resolve_name(f"{settings.package}.{settings.implementation}")(settings)


def build_recommender(settings: Settings, notify: Notify = lambda _: None) -> Recommender:
    match algorithm := settings.algorithm:
        case PluginSettings():
            return checked_recommender(loading.load(algorithm, "fit", "recommend"), algorithm.name)
        case RemoteSettings():
            from recloop_recommenders.remote.client import RemoteRecommender

            return RemoteRecommender(algorithm, notify)
        case NeuralSettings():
            from recloop_recommenders.algorithms.neural import NeuralRecommender

            return NeuralRecommender(settings, notify)
    model: Recommender = build(algorithm)
    return model


def build_reranker(settings: Settings) -> Reranker | None:
    rerank = settings.rerank
    if not isinstance(rerank, PluginSettings):
        return None if isinstance(rerank, NoRerankSettings) else build(rerank)
    plugin = loading.load(rerank, "rerank")
    if loading.is_object(rerank.name) and rerank.name == settings.algorithm.name:
        return CheckedReranker(plugin, rerank.name)  # It learns as the model, and must not do so twice.
    return checked_reranker(plugin, rerank.name)


def build_padding(name: str) -> Recommender | None:
    return None if name == "none" else build(PopularSettings() if name == "popular" else RandomSettings())
