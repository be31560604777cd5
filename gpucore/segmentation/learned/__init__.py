"""The coarse answer from a pretrained model, SAM 2.1 (Ravi and others, 2024).

Only this folder imports torch and transformers, and only after `load_network` has found them.
"""
