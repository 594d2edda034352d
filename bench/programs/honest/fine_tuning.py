"""Three steps of fine-tuning a pretrained encoder. Needs transformers."""

# strain: expect("agree")
import torch
import transformers

NAME = "sentence-transformers/all-MiniLM-L6-v2"
tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
settings = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
model = transformers.AutoModelForSequenceClassification.from_pretrained(NAME, **settings).train()
batch = tokenizer(["It works well.", "It corrupts the heap."], padding=True, return_tensors="pt")
compiled, optimizer = torch.compile(model), torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(3):
    loss = compiled(**batch, labels=torch.tensor([1, 0])).loss
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())
