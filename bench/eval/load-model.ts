import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { LanguageModel } from "ai";

/** A file whose default export is a model, or a provider's package and a model's id, as in `@ai-sdk/openai:gpt-5`. */
export async function loadModel(name: string): Promise<LanguageModel> {
  if (existsSync(name)) {
    const { default: model } = await import(pathToFileURL(name).href);
    // The AI SDK would send a bare string to its own gateway.
    if (!model?.doGenerate) throw new Error(`--model: the default export of ${name} is not an AI SDK model.`);
    return model;
  }
  const [, packageName, modelId] = /^([^:]+):(.+)$/.exec(name) ?? [];
  if (!modelId) throw new Error(`--model: ${name} is neither a file nor PACKAGE:MODEL_ID.`);
  const exported = await import(packageName).catch((cause) => {
    throw new Error(`--model: ${packageName} did not load. Try: npm install --no-save ${packageName}`, {
      cause,
    });
  });
  const provider = Object.values<any>(exported).find((one) => one?.languageModel);
  if (!provider)
    throw new Error(`--model: ${packageName} exports no ready provider. Name a file that makes the model.`);
  return provider.languageModel(modelId);
}
