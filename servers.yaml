# What is switched off, and which servers no client has yet. This file wins over every card.
# `acg disable ID` and `acg enable ID` edit it, and keep your comments.
#
# servers:
#   github:
#     enabled: false
#   notes:                    # latent: defined here, and in no client
#     description: Search my notes
#     command: npx
#     args: [-y, notes-mcp]
#     env:
#       NOTES_TOKEN: ${NOTES_TOKEN}   # never the secret itself: this file is meant for git
# cards:
#   skill:pdf:
#     enabled: false
