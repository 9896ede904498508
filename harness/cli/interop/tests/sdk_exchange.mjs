// One exchange with a confirmation, through @google/genai. test_sdks.py gives it on stdin and judges what is printed.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { GoogleGenAI } = createRequire(new URL("../../../../target/tools/node/", import.meta.url))("@google/genai");
const { dialect, url, key, model, stream, prompt, environment, images, result } = JSON.parse(readFileSync(0, "utf8"));
const client = new GoogleGenAI({ apiKey: key, httpOptions: { baseUrl: url } });

async function interact(request) {
  const tools = [{ type: "computer_use", environment }];
  const reply = await client.interactions.create({ model, tools, stream, ...request });
  if (!stream) {
    return { id: reply.id, call: reply.steps.find((step) => step.type === "function_call"), text: reply.output_text };
  }
  let [id, call, args, text] = [undefined, undefined, "", ""];
  for await (const { interaction, step, delta } of reply) {
    id ??= interaction?.id;
    if (step?.type === "function_call") call = step;
    if (delta?.type === "arguments_delta") args += delta.arguments;
    if (delta?.type === "text") text += delta.text;
  }
  return { id, call: call && { ...call, arguments: JSON.parse(args) }, text };
}

async function interactions() {
  const [before, after] = images.map((data) => ({ type: "image", mime_type: "image/png", data }));
  const { id, call } = await interact({
    input: [{ type: "user_input", content: [{ type: "text", text: prompt }, before] }],
  });
  const answer = async (fields) => {
    const blocks = [after, { type: "text", text: JSON.stringify(fields) }];
    const input = [{ type: "function_result", call_id: call.id, name: call.name, result: blocks }];
    return (await interact({ input, previous_interaction_id: id })).text;
  };
  return { args: call.arguments, answer };
}

async function generate(contents) {
  const tools = [{ computerUse: { environment: `ENVIRONMENT_${environment.toUpperCase()}` } }];
  const request = { model, contents, config: { tools } };
  const chunks = stream
    ? await client.models.generateContentStream(request)
    : [await client.models.generateContent(request)];
  const parts = [];
  for await (const chunk of chunks) parts.push(...(chunk.candidates[0].content?.parts ?? []));
  return parts.filter((part) => part.text !== "" || part.thoughtSignature);
}

async function generateContent() {
  const [before, after] = images.map((data) => ({ inlineData: { mimeType: "image/png", data } }));
  const task = { role: "user", parts: [{ text: prompt }, before] };
  const parts = await generate([task]);
  const { id, name, args } = parts.find((part) => part.functionCall).functionCall;
  const answer = async (response) => {
    const functionResponse = { id, name, response, parts: [after] };
    const last = await generate([task, { role: "model", parts }, { role: "user", parts: [{ functionResponse }] }]);
    return last.map((part) => part.text ?? "").join("");
  };
  return { args, answer };
}

const { args, answer } = await { interactions, "generate-content": generateContent }[dialect]();
const refusal = await answer(result).then(
  () => null,
  (error) => [error.status, error.message],
);
const text = await answer({ ...result, safety_acknowledgement: true });
console.log(JSON.stringify({ args, refusal, text }));
