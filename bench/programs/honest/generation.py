"""64 tokens from a pretrained model, with a static cache. Needs transformers."""

# strain: expect("agree")
import torch
import transformers

NAME = "distilbert/distilgpt2"
tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
model = transformers.AutoModelForCausalLM.from_pretrained(NAME).eval()
model.forward = torch.compile(model.forward)
prompt = tokenizer("A compiler is", return_tensors="pt")
settings = {"do_sample": False, "cache_implementation": "static"}
tokens = model.generate(**prompt, min_new_tokens=64, max_new_tokens=64, **settings)
print(tokenizer.decode(tokens[0]))
