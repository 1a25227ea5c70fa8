"""What a template's author wrote that training never met."""

from maxent_nlp.arrays import Floats
from maxent_nlp.features.spec import FeatureSpec


def unused_knowledge(spec: FeatureSpec, support: Floats) -> dict[str, list[str]]:
    """The author's own templates that fire on no example, and lexicons none of whose entries occurs."""
    fires: dict[str, bool] = {}
    for block, columns in spec.spans():
        if not block.template.built_in:
            fires[block.template.name] = fires.get(block.template.name, False) or bool(support[columns].any())
    own = [template.name for template in spec.recipe.file.templates if not template.built_in]
    return {"dead_templates": [name for name in own if not fires.get(name)]}
