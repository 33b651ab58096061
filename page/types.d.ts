// What the page reads of the operations' replies.

type Child = Node | string | number | false | null | undefined | Child[];
type Tree = string | [string, ...Tree[]];
/** The part of the address after `#`. */
type Place = { view: string; query: URLSearchParams };

type Session = {
  id: string;
  harness: string;
  project: string;
  branch: string | null;
  title: string;
  started: string;
  updated: string;
  archived: boolean;
  last_turn: number;
  origin?: string;
  machine?: string;
  request?: string | null;
};
type Mark = { replaced_by: string | null; at: string; reason: string };
type Passage = { id: string; role: string; at: string; text: string; mark?: Mark };
type Action = { turn?: string; kind: string; at: string; outcome: string; exit_code: number | null; target: string };
type Turn = Passage & { cut: number; marks?: Mark[]; actions: Action[]; more_actions: number };
type Decision = {
  id: string;
  at: string;
  role: string;
  standing: string;
  conclusion: string;
  reason: string;
  rejected: string;
  mark: Mark | null;
};
type Hit = { session: Session; at: string; decisions?: Decision[]; passages: Passage[]; best: string };
type Card = { id: string; description: string; disabled: boolean; is_strong?: boolean };
type Listed = Card & { health: string | null; proxy: boolean; tokens: number | null; uses: number };
type Problem = { file: string; line: number; cause: string };
type Coverage = { embedded: number; total: number };
type Stretch = { session: Session; turns: Turn[] };
type Source = {
  harness: string;
  folders: string[];
  sessions: number;
  subagents: number;
  archived: number;
  left_out: number;
  problems: (Omit<Problem, "file"> & { path: string })[];
};
type Results = {
  is_strong?: boolean;
  cards?: Card[];
  hits?: Hit[];
  sessions?: Session[];
  groups?: { session: Session; actions: Action[] }[];
};

type Replies = {
  search: Results;
  list_sessions: Results;
  get_context: Stretch;
  get_session: Stretch;
  get_turn: Stretch;
  describe: { resume?: string | null; files?: string[]; body?: string; file?: string };
  explore_lineage: { sessions: { depth: number; link: string | null; session: Session }[] };
  list_decisions: { decisions: (Decision & { session: Session })[] };
  list_cards: { total: number; cards: Listed[] };
  list_sources: { histories: Source[]; catalog_problems: Problem[] };
  models: { model: string; installed: { problem: string | null; turns: Coverage; cards: Coverage } | null };
  activity: {
    projects: { name: string; address: string; sessions: number }[];
    harnesses: Record<string, number>;
    days: Record<string, number>;
  };
  feedback: object;
  enable: object;
  disable: object;
  sync: object;
};
