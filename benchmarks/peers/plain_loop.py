"""Zero-shot accuracy as one would write it with transformers and a DataLoader: MODEL TABLE BATCH_SIZE WORKERS."""

import csv
import sys
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor


class Pictures(torch.utils.data.Dataset):
    def __init__(self, files: list[Path], preprocess: object) -> None:
        self.files, self.preprocess = files, preprocess

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, row: int) -> torch.Tensor:
        return self.preprocess(Image.open(self.files[row]).convert("RGB"), return_tensors="pt").pixel_values[0]


@torch.inference_mode()
def main(name: str, table: Path, batch_size: int, workers: int) -> None:
    rows = list(csv.DictReader(table.read_text().splitlines()))
    classes = sorted({row["label"] for row in rows})
    model, processor = AutoModel.from_pretrained(name).eval(), AutoProcessor.from_pretrained(name)
    tokens = processor.tokenizer([f"a photo of a {own}." for own in classes], padding="max_length", return_tensors="pt")
    texts = torch.nn.functional.normalize(model.get_text_features(input_ids=tokens.input_ids).pooler_output)
    pictures, answers = Pictures([table.parent / row["file"] for row in rows], processor.image_processor), []
    for done, pixels in enumerate(torch.utils.data.DataLoader(pictures, batch_size, num_workers=workers), 1):
        answers += (model.get_image_features(pixel_values=pixels).pooler_output @ texts.T).argmax(dim=1).tolist()
        print(f"{done}it", flush=True)
    right = sum(classes[answer] == row["label"] for answer, row in zip(answers, rows, strict=True))
    print(f"accuracy {right / len(rows)}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
