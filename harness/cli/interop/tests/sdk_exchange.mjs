// Plays one scenario through @google/genai, as sdk_clients.py does in Python.
// It reads a Scenario on standard input and prints an Outcome, both as JSON.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

// The Makefile installs the SDK here.
const NODE_TOOLS = new URL("../../../../target/tools/node/", import.meta.url);
const { GoogleGenAI } = createRequire(NODE_TOOLS)("@google/genai");

const STANDARD_INPUT = 0;
const scenario = JSON.parse(readFileSync(STANDARD_INPUT, "utf8"));
const client = new GoogleGenAI({
  apiKey: scenario.key,
  httpOptions: { baseUrl: scenario.url },
});

// In both conversations, `ask` sends the task and returns the arguments of the
// model's call. `answer` sends a result for that call and returns the model's text.

class Interactions {
  async ask() {
    const text = { type: "text", text: scenario.prompt };
    const content = [text, this.image(scenario.image_before)];
    const reply = await this.send({ input: [{ type: "user_input", content }] });
    this.previousId = reply.id;
    this.call = reply.call;
    return this.call.arguments;
  }

  async answer(result) {
    const text = { type: "text", text: JSON.stringify(result) };
    const step = {
      type: "function_result",
      call_id: this.call.id,
      name: this.call.name,
      result: [this.image(scenario.image_after), text],
    };
    const reply = await this.send({
      input: [step],
      previous_interaction_id: this.previousId,
    });
    return reply.text;
  }

  async send(fields) {
    const reply = await client.interactions.create({
      model: scenario.model,
      tools: [{ type: "computer_use", environment: scenario.environment }],
      stream: scenario.stream,
      ...fields,
    });
    if (scenario.stream) {
      return this.assemble(reply);
    }
    const call = reply.steps.find((step) => step.type === "function_call");
    return { id: reply.id, call, text: reply.output_text };
  }

  // Joins the events of a stream that holds one call at most.
  async assemble(events) {
    const reply = { id: undefined, call: undefined, text: "" };
    let argumentsJson = "";
    for await (const { interaction, step, delta } of events) {
      reply.id ??= interaction?.id;
      if (step?.type === "function_call") {
        reply.call = step;
      } else if (delta?.type === "arguments_delta") {
        argumentsJson += delta.arguments;
      } else if (delta?.type === "text") {
        reply.text += delta.text;
      }
    }
    if (reply.call) {
      reply.call.arguments = JSON.parse(argumentsJson);
    }
    return reply;
  }

  image(data) {
    return { type: "image", mime_type: "image/png", data };
  }
}

class GenerateContent {
  async ask() {
    const task = {
      role: "user",
      parts: [{ text: scenario.prompt }, this.image(scenario.image_before)],
    };
    const parts = await this.send([task]);
    this.history = [task, { role: "model", parts }];
    this.call = parts.find((part) => part.functionCall).functionCall;
    return this.call.args;
  }

  async answer(result) {
    const functionResponse = {
      id: this.call.id,
      name: this.call.name,
      response: result,
      parts: [this.image(scenario.image_after)],
    };
    const turn = { role: "user", parts: [{ functionResponse }] };
    const parts = await this.send([...this.history, turn]);
    return parts.map((part) => part.text ?? "").join("");
  }

  async send(contents) {
    const environment = `ENVIRONMENT_${scenario.environment.toUpperCase()}`;
    const config = { tools: [{ computerUse: { environment } }] };
    const request = { model: scenario.model, contents, config };
    const chunks = scenario.stream
      ? await client.models.generateContentStream(request)
      : [await client.models.generateContent(request)];
    const parts = [];
    for await (const chunk of chunks) {
      const content = chunk.candidates[0].content;
      parts.push(...(content?.parts ?? []));
    }
    // A stream ends with an empty text, which matters only if it is signed.
    return parts.filter((part) => part.text !== "" || part.thoughtSignature);
  }

  image(data) {
    return { inlineData: { mimeType: "image/png", data } };
  }
}

const CONVERSATIONS = {
  interactions: Interactions,
  "generate-content": GenerateContent,
};

async function refusalOf(request) {
  try {
    await request;
  } catch (error) {
    return error;
  }
  throw new Error("a result without its acknowledgement was accepted");
}

const conversation = new CONVERSATIONS[scenario.dialect]();
const callArguments = await conversation.ask();
const refusal = await refusalOf(conversation.answer(scenario.result));
const acknowledged = { ...scenario.result, safety_acknowledgement: true };
const finalText = await conversation.answer(acknowledged);

const outcome = {
  call_arguments: callArguments,
  refusal_status: refusal.status,
  refusal_message: refusal.message,
  final_text: finalText,
};
console.log(JSON.stringify(outcome));
