"""Replaces secrets and personal data with placeholders. It does no I/O."""

from galpi.privacy.masking.mask import Mask

__all__ = ["Mask"]
