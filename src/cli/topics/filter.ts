import { missingTopic } from "../missing-topic.ts";
import { parseTopicPattern } from "../topic-pattern.ts";

export interface TopicFilter {
  /** The filter as the user typed it. */
  readonly text: string;
  matches(topic: string): boolean;
}

/** Kafka's `IncludeList`: a regular expression in which a comma means "or". Spaces and outer quotes are ignored. */
export function parseTopicFilter(flag: string, text: string): TopicFilter {
  const source = text
    .trim()
    .replaceAll(",", "|")
    .replaceAll(" ", "")
    .replace(/^["']+|["']+$/g, "");
  const pattern = parseTopicPattern(flag, source);
  return { text, matches: (topic) => pattern.test(topic) };
}

/** For a filter that matches none of `existing`. */
export function explainNoMatch({ text }: TopicFilter, existing: readonly string[]): string {
  if (/^[\w.-]+$/.test(text)) return missingTopic(text, existing).message;
  const advice = /(?<!\.)\*/.test(text) ? ' In a regular expression, "anything" is written .*' : "";
  return `No topic's whole name matches "${text}".${advice}`;
}
