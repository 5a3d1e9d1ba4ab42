"""Zero-shot accuracy as one would write it with transformers and a DataLoader: MODEL TABLE BATCH_SIZE WORKERS."""

import csv
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor


class Images(torch.utils.data.Dataset):
    def __init__(self, files: list[Path], preprocess: Callable) -> None:
        self.files = files
        self.preprocess = preprocess

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, row: int) -> torch.Tensor:
        image = Image.open(self.files[row]).convert("RGB")
        return self.preprocess(image, return_tensors="pt").pixel_values[0]


@torch.inference_mode()
def main(name: str, table: Path, batch_size: int, workers: int) -> None:
    rows = list(csv.DictReader(table.read_text().splitlines()))
    classes = sorted({row["label"] for row in rows})
    model = AutoModel.from_pretrained(name).eval()
    processor = AutoProcessor.from_pretrained(name)
    prompts = [f"a photo of a {label}." for label in classes]
    tokens = processor.tokenizer(prompts, padding="max_length", return_tensors="pt")
    texts = torch.nn.functional.normalize(model.get_text_features(input_ids=tokens.input_ids).pooler_output)
    images = Images([table.parent / row["file"] for row in rows], processor.image_processor)
    answers = []
    for done, pixels in enumerate(torch.utils.data.DataLoader(images, batch_size, num_workers=workers), 1):
        scores = model.get_image_features(pixel_values=pixels).pooler_output @ texts.T
        answers += scores.argmax(dim=1).tolist()
        print(f"{done}it", flush=True)
    right = sum(classes[answer] == row["label"] for answer, row in zip(answers, rows, strict=True))
    print(f"accuracy {right / len(rows)}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
