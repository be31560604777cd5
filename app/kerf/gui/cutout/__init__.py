"""The Cut-out view: the soft edge as it will be exported, and the controls and the brush that shape it."""
