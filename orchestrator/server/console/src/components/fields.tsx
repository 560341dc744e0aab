// The fields of a dialog. The browser holds their values, so a live update leaves them as typed.
import type { InputHTMLAttributes } from "preact";

interface Named {
  name: string;
  label: string;
  hint?: string;
}

export function Field({ label, hint, ...input }: Named & InputHTMLAttributes<HTMLInputElement>) {
  return (
    <label class="field">
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
      <input autocomplete="off" {...input} />
    </label>
  );
}

/** `options` gives each value's words. The first is chosen at the start. */
export function Choice({ name, label, hint, options }: Named & { options: [string, string][] }) {
  return (
    <label class="field">
      <span>
        {label} {hint && <small>{hint}</small>}
      </span>
      <select name={name}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Tick({ name, label, value = "on" }: Named & { value?: string }) {
  return (
    <label class="tick">
      <input type="checkbox" name={name} value={value} /> {label}
    </label>
  );
}
