// Saves just the text that its dialog showed, and only over the policy that it was made from.
import type { RefObject } from "preact";
import { useRef, useState } from "preact/hooks";
import { Action } from "../components/action";
import { Notice } from "../components/loaded";
import { Cautions, HandOvers, type Preview } from "./preview";

type Line = [sign: "+" | "-" | " ", text: string];

function linesOf(text: string): string[] {
  return text ? text.trimEnd().split(/\r?\n/) : [];
}

/** All of both texts. It is not always the shortest difference. */
function difference(before: string, after: string): Line[] {
  const [old, next] = [linesOf(before), linesOf(after)];
  const lastPlace = new Map(next.map((text, place) => [text, place]));
  const lines: Line[] = [];
  let done = 0;
  for (const text of old) {
    const place = (lastPlace.get(text) ?? -1) < done ? -1 : next.indexOf(text, done);
    if (place < 0) {
      lines.push(["-", text]);
    } else {
      lines.push(...next.slice(done, place).map((added): Line => ["+", added]), [" ", text]);
      done = place + 1;
    }
  }
  return [...lines, ...next.slice(done).map((added): Line => ["+", added])];
}

interface Props {
  cluster: string;
  /** Of the policy in effect. */
  revision: string;
  /** Undefined while there is nothing to save, or the preview is out of date. */
  preview?: Preview;
  onSaved: () => void;
}

function Review(props: Props & { reviewed: RefObject<Preview | undefined> }) {
  const [shown] = useState(props.preview);
  props.reviewed.current = shown;
  return shown ? (
    <>
      <p>It takes effect at once, on open repairs too.</p>
      <HandOvers of={shown.comparison} />
      <Cautions of={shown} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre class="difference" tabIndex={0}>
        {difference(shown.old_text, shown.text).map(([sign, text], place) => {
          const Tag = sign === "+" ? "ins" : sign === "-" ? "del" : "span";
          return <Tag key={place}>{`${sign} ${text}`}</Tag>;
        })}
      </pre>
      {shown.revision !== props.revision && (
        <Notice tone="bad">
          The policy has changed since this was shown. Go back to see your edits on top of it.
        </Notice>
      )}
    </>
  ) : null;
}

export function SavePolicy(props: Props) {
  const reviewed = useRef<Preview>();
  const { cluster } = props;
  return (
    <Action
      label="Save"
      title={`Save the policy of ${cluster}`}
      needs="admin"
      look="primary"
      obstacle={props.preview ? undefined : "There is no preview of a change yet"}
      run={async (client) => {
        const { text, revision } = reviewed.current ?? {};
        await client.put("/v1/clusters/{cluster}/policy", { cluster }, { text, revision });
        props.onSaved();
        return `The policy of ${cluster} is in effect.`;
      }}
    >
      <Review {...props} reviewed={reviewed} />
    </Action>
  );
}
