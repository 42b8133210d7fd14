"""What scores rest on, in words."""

from typing import Any


def describe_basis(scores: dict[str, Any]) -> list[str]:
    """Sentences on the images and classes of `Confusion.scores`, or of `evaluate`'s result."""
    scored, unscored = scores["scored_classes"], scores["unscored_classes"]
    images = f"{scores['images']} image{'' if scores['images'] == 1 else 's'}"
    sentences = [
        f"These scores rest on {images} and {len(scored)} of {len(scores['classes'])} classes:"
        f" {', '.join(scored)}."
    ]
    if unscored:
        sentences.append(f"Not scored, for lack of labels: {', '.join(unscored)}.")
    mapping = scores.get("mapping", {})
    for new in dict.fromkeys(mapping.values()):
        olds = [old for old in mapping if mapping[old] == new]
        sentences.append(f"Counted as {new}: {', '.join(olds)}.")
    if learnt := scores.get("learnt_images"):
        sentences.append(f"The model learnt from {learnt} of these images, so it scores too high.")
    return sentences
