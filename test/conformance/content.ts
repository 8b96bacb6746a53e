// The suite looks for these shapes, and never decodes the media.
export const text = (words: string) => ({ type: "text", text: words });
export const image = {
  type: "image",
  mimeType: "image/png",
  data: Buffer.from("\x89PNG", "latin1").toString("base64"),
};
export const audio = { type: "audio", mimeType: "audio/wav", data: Buffer.from("RIFF").toString("base64") };
export const embedded = (uri: string) => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: "Embedded resource content for testing." },
});
export const says = (words: string) => ({ content: [text(words)] });
