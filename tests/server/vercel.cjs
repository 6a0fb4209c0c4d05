// A streamed conversation with a tool, through the Vercel AI SDK's default provider, which uses Responses.
// Arguments: the base URL, the key, and "unstored" to resend answers whole instead of as references.
const { createOpenAI } = require("@ai-sdk/openai");
const { stepCountIs, streamText, tool } = require("ai");
const { z } = require("zod");

const [baseURL, apiKey, mode] = process.argv.slice(2);
const openai = createOpenAI({ baseURL, apiKey, headers: { "X-Conversation-Id": "c" } });
const weather = tool({
  inputSchema: z.object({ city: z.string() }),
  strict: false,
  execute: async ({ city }) => (city === "부산" ? "맑음" : "모름"),
});

async function main() {
  const messages = [];
  for (const content of ["제 이름은 지민입니다.", "부산 날씨는요?", "제 이름은요?"]) {
    messages.push({ role: "user", content });
    const result = streamText({
      model: openai("gpt-5-mini"),
      system: "Be brief.",
      messages,
      tools: { weather },
      stopWhen: stepCountIs(3),
      providerOptions: { openai: { user: "jimin", store: mode !== "unstored" } },
    });
    for await (const piece of result.textStream) process.stdout.write(piece);
    process.stdout.write("\n");
    messages.push(...(await result.response).messages);
  }
}

main();
