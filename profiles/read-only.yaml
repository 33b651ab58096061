description: Find and read everything, and change nothing
read_only: true
