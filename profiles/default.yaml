# Used when no other profile is chosen. A profile may also have:
#
# scope_types: [server, tool, skill]   # the kinds of card that are shown
# allow: ["skill:*", "server:github"]  # only these ids
# deny: ["server:prod-*"]              # never these ids
# projects: [~/work]                   # only these projects' history
# pin: [skill:release]                 # up to five, named in `map` and in the bootstrap block
description: Everything
