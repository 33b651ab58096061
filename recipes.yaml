# Named bundles of cards. `acg load recipe:NAME` loads one, and `acg recipes save` adds one.
#
# recipes:
#   release:
#     description: Cut a release
#     cards: [skill:changelog, doc:releasing, server:github]
