-- CreateTable
CREATE TABLE "Merchant" (
    "id" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "createdAt" BIGINT NOT NULL,

    CONSTRAINT "Merchant_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "Person" (
    "id" TEXT NOT NULL,
    "login" TEXT NOT NULL,
    "operator" BOOLEAN NOT NULL,
    "passphraseHash" TEXT,

    CONSTRAINT "Person_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "Membership" (
    "merchantId" TEXT NOT NULL,
    "personId" TEXT NOT NULL,
    "role" TEXT NOT NULL,

    CONSTRAINT "Membership_pkey" PRIMARY KEY ("merchantId","personId")
);

-- CreateTable
CREATE TABLE "Identity" (
    "issuer" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "personId" TEXT NOT NULL,

    CONSTRAINT "Identity_pkey" PRIMARY KEY ("issuer","subject")
);

-- CreateTable
CREATE TABLE "Ticket" (
    "hash" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "personId" TEXT NOT NULL,
    "expiresAt" BIGINT NOT NULL,

    CONSTRAINT "Ticket_pkey" PRIMARY KEY ("hash")
);

-- CreateTable
CREATE TABLE "Invitation" (
    "id" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "email" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "expiresAt" BIGINT NOT NULL,

    CONSTRAINT "Invitation_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "Grant" (
    "id" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "clientId" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "tier" TEXT NOT NULL,
    "scopes" TEXT NOT NULL,
    "redirectUri" TEXT NOT NULL,
    "secretHash" TEXT,
    "createdAt" BIGINT NOT NULL,
    "expiresAt" BIGINT,

    CONSTRAINT "Grant_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "OauthRecord" (
    "model" TEXT NOT NULL,
    "idHash" TEXT NOT NULL,
    "payload" TEXT NOT NULL,
    "familyId" TEXT,
    "spent" INTEGER NOT NULL DEFAULT -1,
    "spentAt" BIGINT,
    "expiresAt" BIGINT NOT NULL,

    CONSTRAINT "OauthRecord_pkey" PRIMARY KEY ("model","idHash")
);

-- CreateTable
CREATE TABLE "VaultEntry" (
    "name" TEXT NOT NULL,
    "keyId" TEXT NOT NULL,
    "sealed" TEXT NOT NULL,

    CONSTRAINT "VaultEntry_pkey" PRIMARY KEY ("name")
);

-- CreateTable
CREATE TABLE "Attempt" (
    "key" TEXT NOT NULL,
    "points" INTEGER NOT NULL,
    "expire" TIMESTAMP(3),

    CONSTRAINT "Attempt_pkey" PRIMARY KEY ("key")
);

-- CreateTable
CREATE TABLE "AuditRecord" (
    "seq" BIGINT NOT NULL,
    "at" BIGINT NOT NULL,
    "requestId" TEXT NOT NULL,
    "traceId" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "clientId" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "channel" TEXT NOT NULL,
    "tool" TEXT NOT NULL,
    "arguments" TEXT NOT NULL,
    "decision" TEXT NOT NULL,
    "outcome" TEXT NOT NULL,
    "operationId" TEXT NOT NULL,
    "paypalCalls" TEXT NOT NULL,
    "bytesIn" BIGINT NOT NULL,
    "bytesOut" BIGINT NOT NULL,
    "latencyUs" BIGINT NOT NULL,
    "hash" TEXT NOT NULL,

    CONSTRAINT "AuditRecord_pkey" PRIMARY KEY ("seq")
);

-- CreateTable
CREATE TABLE "AuditMark" (
    "name" TEXT NOT NULL,
    "seq" BIGINT NOT NULL,
    "hash" TEXT NOT NULL,
    "seal" TEXT NOT NULL,

    CONSTRAINT "AuditMark_pkey" PRIMARY KEY ("name")
);

-- CreateTable
CREATE TABLE "AuditIndex" (
    "merchantId" TEXT NOT NULL,
    "block" BIGINT NOT NULL,
    "tool" TEXT NOT NULL,
    "clientId" TEXT NOT NULL,
    "decision" TEXT NOT NULL,
    "outcome" TEXT NOT NULL,
    "firstAt" BIGINT NOT NULL,
    "lastAt" BIGINT NOT NULL,

    CONSTRAINT "AuditIndex_pkey" PRIMARY KEY ("merchantId","block","tool","clientId","decision","outcome")
);

-- CreateTable
CREATE TABLE "AuditActivity" (
    "merchantId" TEXT NOT NULL,
    "at" BIGINT NOT NULL,
    "block" BIGINT NOT NULL,
    "calls" INTEGER NOT NULL,
    "refused" INTEGER NOT NULL,
    "failed" INTEGER NOT NULL,

    CONSTRAINT "AuditActivity_pkey" PRIMARY KEY ("merchantId","at","block")
);

-- CreateTable
CREATE TABLE "Product" (
    "merchantId" TEXT NOT NULL,
    "id" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "identity" TEXT NOT NULL,
    "nameKey" TEXT NOT NULL,
    "words" TEXT NOT NULL,
    "offeredIn" TEXT NOT NULL,
    "document" TEXT NOT NULL,

    CONSTRAINT "Product_pkey" PRIMARY KEY ("merchantId","id")
);

-- CreateTable
CREATE TABLE "Checkout" (
    "id" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "orderId" TEXT,
    "createdAt" BIGINT NOT NULL,
    "expiresAt" BIGINT NOT NULL,
    "document" TEXT NOT NULL,

    CONSTRAINT "Checkout_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "ScriptWrite" (
    "runId" TEXT NOT NULL,
    "slot" TEXT NOT NULL,
    "target" TEXT NOT NULL,
    "operationId" TEXT NOT NULL,
    "expiresAt" BIGINT NOT NULL,

    CONSTRAINT "ScriptWrite_pkey" PRIMARY KEY ("runId","slot")
);

-- CreateTable
CREATE TABLE "Operation" (
    "id" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "tool" TEXT NOT NULL,
    "key" TEXT,
    "state" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "dueAt" BIGINT,
    "createdAt" BIGINT NOT NULL,
    "updatedAt" BIGINT NOT NULL,
    "detail" TEXT NOT NULL,

    CONSTRAINT "Operation_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "LimitCounter" (
    "day" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "counter" TEXT NOT NULL,
    "used" TEXT NOT NULL,

    CONSTRAINT "LimitCounter_pkey" PRIMARY KEY ("day","merchantId","counter")
);

-- CreateTable
CREATE TABLE "LimitReservation" (
    "id" TEXT NOT NULL,
    "merchantId" TEXT NOT NULL,
    "day" TEXT NOT NULL,
    "amounts" TEXT NOT NULL,

    CONSTRAINT "LimitReservation_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "Sequence" (
    "merchantId" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "last" BIGINT NOT NULL,

    CONSTRAINT "Sequence_pkey" PRIMARY KEY ("merchantId","name")
);

-- CreateTable
CREATE TABLE "Series" (
    "merchantId" TEXT NOT NULL,
    "code" TEXT NOT NULL,

    CONSTRAINT "Series_pkey" PRIMARY KEY ("merchantId")
);

-- CreateTable
CREATE TABLE "Preference" (
    "merchantId" TEXT NOT NULL,
    "document" TEXT NOT NULL,

    CONSTRAINT "Preference_pkey" PRIMARY KEY ("merchantId")
);

-- CreateTable
CREATE TABLE "Change" (
    "topic" TEXT NOT NULL,
    "at" BIGINT NOT NULL,

    CONSTRAINT "Change_pkey" PRIMARY KEY ("topic")
);

-- CreateTable
CREATE TABLE "StoreBinding" (
    "name" TEXT NOT NULL,
    "value" TEXT NOT NULL,

    CONSTRAINT "StoreBinding_pkey" PRIMARY KEY ("name")
);

-- CreateTable
CREATE TABLE "FlagCopy" (
    "source" TEXT NOT NULL,
    "json" TEXT NOT NULL,

    CONSTRAINT "FlagCopy_pkey" PRIMARY KEY ("source")
);

-- CreateTable
CREATE TABLE "Payment" (
    "id" TEXT NOT NULL,
    "asset" TEXT NOT NULL,
    "kind" TEXT NOT NULL,
    "state" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "payer" TEXT NOT NULL,
    "units" BIGINT NOT NULL,
    "tool" TEXT NOT NULL,
    "day" TEXT NOT NULL,
    "identifierKey" TEXT,
    "collectKey" TEXT,
    "refundSlot" TEXT,
    "result" TEXT,
    "resultAt" BIGINT,
    "heldUntil" BIGINT NOT NULL,
    "dueAt" BIGINT,
    "createdAt" BIGINT NOT NULL,
    "detail" TEXT NOT NULL,

    CONSTRAINT "Payment_pkey" PRIMARY KEY ("id")
);

-- CreateTable
CREATE TABLE "RelayedTransaction" (
    "relayer" TEXT NOT NULL,
    "nonce" INTEGER NOT NULL,
    "to" TEXT NOT NULL,
    "data" TEXT NOT NULL,
    "gas" BIGINT NOT NULL,
    "maxFeePerGas" BIGINT NOT NULL,
    "maxPriorityFeePerGas" BIGINT NOT NULL,
    "paymentIds" TEXT NOT NULL,
    "sentAt" BIGINT NOT NULL,

    CONSTRAINT "RelayedTransaction_pkey" PRIMARY KEY ("relayer","nonce")
);

-- CreateTable
CREATE TABLE "WalletContact" (
    "merchantId" TEXT NOT NULL,
    "nameKey" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "address" TEXT NOT NULL,
    "addedAt" BIGINT NOT NULL,

    CONSTRAINT "WalletContact_pkey" PRIMARY KEY ("merchantId","nameKey")
);

-- CreateIndex
CREATE UNIQUE INDEX "Person_login_key" ON "Person"("login");

-- CreateIndex
CREATE INDEX "Membership_personId_idx" ON "Membership"("personId");

-- CreateIndex
CREATE INDEX "Identity_personId_idx" ON "Identity"("personId");

-- CreateIndex
CREATE INDEX "Ticket_personId_idx" ON "Ticket"("personId");

-- CreateIndex
CREATE INDEX "Ticket_expiresAt_idx" ON "Ticket"("expiresAt");

-- CreateIndex
CREATE UNIQUE INDEX "Invitation_hash_key" ON "Invitation"("hash");

-- CreateIndex
CREATE INDEX "Invitation_merchantId_idx" ON "Invitation"("merchantId");

-- CreateIndex
CREATE INDEX "Invitation_expiresAt_idx" ON "Invitation"("expiresAt");

-- CreateIndex
CREATE UNIQUE INDEX "Grant_secretHash_key" ON "Grant"("secretHash");

-- CreateIndex
CREATE INDEX "Grant_expiresAt_idx" ON "Grant"("expiresAt");

-- CreateIndex
CREATE UNIQUE INDEX "Grant_merchantId_clientId_subject_key" ON "Grant"("merchantId", "clientId", "subject");

-- CreateIndex
CREATE INDEX "OauthRecord_familyId_idx" ON "OauthRecord"("familyId");

-- CreateIndex
CREATE INDEX "OauthRecord_expiresAt_idx" ON "OauthRecord"("expiresAt");

-- CreateIndex
CREATE INDEX "AuditIndex_block_idx" ON "AuditIndex"("block");

-- CreateIndex
CREATE INDEX "AuditActivity_block_idx" ON "AuditActivity"("block");

-- CreateIndex
CREATE INDEX "Product_merchantId_nameKey_idx" ON "Product"("merchantId", "nameKey");

-- CreateIndex
CREATE UNIQUE INDEX "Product_merchantId_identity_key" ON "Product"("merchantId", "identity");

-- CreateIndex
CREATE INDEX "Checkout_merchantId_orderId_idx" ON "Checkout"("merchantId", "orderId");

-- CreateIndex
CREATE INDEX "Checkout_merchantId_createdAt_idx" ON "Checkout"("merchantId", "createdAt");

-- CreateIndex
CREATE INDEX "Checkout_expiresAt_idx" ON "Checkout"("expiresAt");

-- CreateIndex
CREATE INDEX "ScriptWrite_expiresAt_idx" ON "ScriptWrite"("expiresAt");

-- CreateIndex
CREATE UNIQUE INDEX "Operation_key_key" ON "Operation"("key");

-- CreateIndex
CREATE INDEX "Operation_state_merchantId_createdAt_idx" ON "Operation"("state", "merchantId", "createdAt");

-- CreateIndex
CREATE INDEX "Operation_dueAt_idx" ON "Operation"("dueAt");

-- CreateIndex
CREATE INDEX "LimitReservation_day_idx" ON "LimitReservation"("day");

-- CreateIndex
CREATE INDEX "Change_at_idx" ON "Change"("at");

-- CreateIndex
CREATE UNIQUE INDEX "Payment_identifierKey_key" ON "Payment"("identifierKey");

-- CreateIndex
CREATE UNIQUE INDEX "Payment_refundSlot_key" ON "Payment"("refundSlot");

-- CreateIndex
CREATE INDEX "Payment_payer_state_idx" ON "Payment"("payer", "state");

-- CreateIndex
CREATE INDEX "Payment_collectKey_state_idx" ON "Payment"("collectKey", "state");

-- CreateIndex
CREATE INDEX "Payment_state_createdAt_idx" ON "Payment"("state", "createdAt");

-- CreateIndex
CREATE INDEX "Payment_day_asset_kind_tool_state_units_idx" ON "Payment"("day", "asset", "kind", "tool", "state", "units");

-- CreateIndex
CREATE INDEX "Payment_dueAt_idx" ON "Payment"("dueAt");

-- CreateIndex
CREATE INDEX "Payment_resultAt_idx" ON "Payment"("resultAt");

-- AddForeignKey
ALTER TABLE "Membership" ADD CONSTRAINT "Membership_merchantId_fkey" FOREIGN KEY ("merchantId") REFERENCES "Merchant"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "Membership" ADD CONSTRAINT "Membership_personId_fkey" FOREIGN KEY ("personId") REFERENCES "Person"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "Identity" ADD CONSTRAINT "Identity_personId_fkey" FOREIGN KEY ("personId") REFERENCES "Person"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "Ticket" ADD CONSTRAINT "Ticket_personId_fkey" FOREIGN KEY ("personId") REFERENCES "Person"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "Invitation" ADD CONSTRAINT "Invitation_merchantId_fkey" FOREIGN KEY ("merchantId") REFERENCES "Merchant"("id") ON DELETE RESTRICT ON UPDATE CASCADE;

-- AddForeignKey
ALTER TABLE "Grant" ADD CONSTRAINT "Grant_merchantId_fkey" FOREIGN KEY ("merchantId") REFERENCES "Merchant"("id") ON DELETE RESTRICT ON UPDATE CASCADE;
