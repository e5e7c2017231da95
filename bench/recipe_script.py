"""A script as a user of the recipes would run it: python -m bench.recipe_script K OUT INPUT..."""

import sys
from pathlib import Path

import cv2

from bench import recipes

k, folder, *paths = sys.argv[1:]
for path in paths:
    image = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    recipe = recipes.gray if image.ndim == 2 else recipes.color
    cv2.imwrite(f"{folder}/{Path(path).stem}.png", recipe(image, int(k)))
