"""What every layer needs: errors, progress, arrays and the kernel decorator."""
