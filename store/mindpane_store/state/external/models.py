"""The fields of the plugin, deployment, infrastructure and other such files."""

from typing import Annotated, Any

from pydantic import Field

from mindpane_store.text.parsing.records import Count, Flag, Record, Strings, Time


class Plugin(Record):
    enabled: Flag = False
    setup_completed: Flag = False
    installed_at: Time = None


class Resource(Record):
    resource_type: str = ""
    resource_group: str = ""
    resource_name: str = ""
    resource_id: str = ""
    purpose: str = ""
    created_at: Time = None


class Deployment(Record):
    deploy_id: str = ""
    tag: str = ""
    kind: str = ""
    created_at: Time = None
    updated_at: Time = None
    status: str = ""
    resource_groups: Strings = []
    resources: list[Resource] = []
    config: dict[str, Any] = {}


class Account(Record):
    id: str = ""
    name: str = ""


class Conversation(Account):
    is_group: Flag = False


class ConversationReference(Record):
    activity_id: str = ""
    user: Account = Field(default_factory=Account)
    bot: Account = Field(default_factory=Account)
    conversation: Conversation = Field(default_factory=Conversation)
    channel_id: str = ""
    locale: str = ""
    service_url: str = ""


class Bot(Record):
    resource_group: str = ""
    location: str = ""
    display_name: str = ""
    bot_handle: str = ""


class Telegram(Record):
    token: str = ""
    whitelist: str = ""


class VoiceCall(Record):
    acs_resource_name: str = ""
    acs_connection_string: str = ""
    acs_source_number: str = ""
    voice_target_number: str = ""
    azure_openai_resource_name: str = ""
    azure_openai_endpoint: str = ""
    azure_openai_api_key: str = ""
    azure_openai_realtime_deployment: str = ""
    resource_group: str = ""
    voice_resource_group: str = ""
    location: str = ""


class Channels(Record):
    telegram: Telegram = Field(default_factory=Telegram)
    voice_call: VoiceCall = Field(default_factory=VoiceCall)


class Infrastructure(Record):
    bot: Bot = Field(default_factory=Bot)
    channels: Channels = Field(default_factory=Channels)


class Sandbox(Record):
    enabled: Flag = False
    sync_data: Flag = True
    session_pool_endpoint: str = ""
    whitelist: Strings = []
    resource_group: str = ""
    location: str = ""
    pool_name: str = ""
    pool_id: str = ""


class FoundryIq(Record):
    enabled: Flag = False
    search_endpoint: str = ""
    search_api_key: str = ""
    index_name: str = ""
    embedding_endpoint: str = ""
    embedding_api_key: str = ""
    embedding_model: str = ""
    embedding_dimensions: Annotated[Count, Field(ge=0)] = 0
    index_schedule: str = ""
    last_indexed_at: Time = None
    resource_group: str = ""
    location: str = ""
    search_resource_name: str = ""
    openai_resource_name: str = ""
    openai_deployment_name: str = ""
    provisioned: Flag = False
